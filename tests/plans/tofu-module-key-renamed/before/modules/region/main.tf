variable "city" {}

module "site" {
  source = "../site"
  city   = var.city
}
