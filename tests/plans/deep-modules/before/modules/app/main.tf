variable "region" {}
variable "settings" {}

resource "random_id" "token" {
  byte_length = 4
  keepers     = { name = var.settings.name, region = var.region }
}

resource "random_id" "salted" {
  byte_length = 4
  keepers     = { salt = var.settings.salt }
}

resource "local_file" "env" {
  filename = "out/${var.region}.env"
  content  = "TOKEN=${random_id.token.hex}"
}
