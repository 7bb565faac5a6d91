module "region" {
  source = "./modules/region"
  for_each = {
    eu   = "paris"
    us   = "ohio"
    asia = "tokyo"
  }
  city = each.value
}
