module "app_dev" {
  source = "../../modules/app"
  name   = "shop-dev"
  size   = 1
  region = "eu"
}

resource "terraform_data" "timeout" {
  input = 30
}
