variable "prefix" {}

module "pet" {
  source = "../pet"
  prefix = var.prefix
}

locals {
  name = upper(module.pet.id)
}

output "name" {
  value = local.name
}
