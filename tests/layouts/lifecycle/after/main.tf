resource "terraform_data" "unguarded" {
  input = "a"
}

moved {
  from = terraform_data.old_name
  to   = terraform_data.new_name
}

resource "terraform_data" "new_name" {
  input = "b"
  lifecycle {
    prevent_destroy = true
    ignore_changes  = [input]
  }
}

resource "terraform_data" "ignoring" {
  count = 2
  input = "c"
  lifecycle {
    ignore_changes = [triggers_replace, input]
  }
}

resource "terraform_data" "fresh" {
  input = "d"
  lifecycle {
    ignore_changes = all
  }
}

resource "terraform_data" "drained" {
  count = 0
  provisioner "local-exec" {
    when    = destroy
    command = "true"
  }
}

resource "terraform_data" "set_up" {
  count = 0
  provisioner "local-exec" {
    command = "true"
  }
}
