module "billing" {
  source = "./modules/service"
  name   = "billing"
}

module "search" {
  source = "./modules/service"
  name   = "search"
}

resource "terraform_data" "route" {
  triggers_replace = module.billing.name
}
