resource "terraform_data" "unguarded" {
  input = "a"
  lifecycle {
    prevent_destroy = true
  }
}

resource "terraform_data" "old_name" {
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
    ignore_changes = [triggers_replace]
  }
}

resource "terraform_data" "drained" {
  count = 1
  provisioner "local-exec" {
    when    = destroy
    command = "true"
  }
}

resource "terraform_data" "set_up" {
  count = 1
  provisioner "local-exec" {
    command = "true"
  }
}
