variable "prefix" {}

module "naming" {
  source = "../naming"
  prefix = "${var.prefix}-platform"
}

output "identity" {
  value = { name = module.naming.name, kind = "pet" }
}
