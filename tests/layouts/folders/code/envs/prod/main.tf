module "app_prod" {
  source = "../../modules/app"
  name   = "shop-prod"
  size   = 6
  region = "eu"
}

resource "terraform_data" "timeout" {
  input = 60
}

resource "terraform_data" "pager" {
  input = "on"
}
