variable "city" {}

resource "random_pet" "name" {
  prefix = var.city
}

resource "terraform_data" "checksum" {
  triggers_replace = sha1(random_pet.name.id)
}
