variable "name" {}

resource "random_pet" "this" {
  prefix = var.name
}

resource "random_id" "key" {
  count       = 2
  byte_length = 4
}

locals {
  label = "${random_pet.this.id}/${random_id.key[0].hex}"
}

resource "local_file" "label" {
  filename = "out/${var.name}.txt"
  content  = local.label
}

output "name" {
  value = random_pet.this.id
}
