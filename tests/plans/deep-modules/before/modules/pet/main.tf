variable "prefix" {}

resource "random_pet" "this" {
  prefix = var.prefix
}

output "id" {
  value = random_pet.this.id
}
