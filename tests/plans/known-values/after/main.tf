variable "stage" {
  default = "green"
}

resource "terraform_data" "name" {
  input = "Invoices"
}

resource "terraform_data" "label" {
  input = "app-${terraform_data.name.input}"
}

resource "local_file" "config" {
  filename = "out/${lower(terraform_data.label.input)}.conf"
  content  = "fixed"
}

resource "random_pet" "host" {
  prefix = var.stage
}

resource "random_pet" "sibling" {
  prefix     = var.stage
  depends_on = [random_pet.host]
}

resource "terraform_data" "watcher" {
  triggers_replace = { stage = var.stage, config = local_file.config.content }
}

resource "random_id" "digest" {
  byte_length = 4
  keepers     = { file = basename(local_file.config.filename) }
}
