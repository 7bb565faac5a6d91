variable "prefix" {
  default = "old"
}

module "platform" {
  source = "./modules/platform"
  prefix = var.prefix
}

resource "random_id" "steady" {
  byte_length = 4
}

locals {
  settings = { name = module.platform.identity.name, salt = random_id.steady.hex }
}

module "app" {
  source   = "./modules/app"
  for_each = toset(["eu", "us"])
  region   = each.key
  settings = local.settings
}
