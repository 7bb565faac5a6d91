variable "tenants" {
  default = ["south", "west"]
}

module "tenant" {
  source = "./modules/tenant"
  count  = length(var.tenants)
  name   = var.tenants[count.index]
}
