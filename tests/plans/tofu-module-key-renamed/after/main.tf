module "region" {
  source = "./modules/region"
  for_each = {
    europe  = "paris"
    america = "ohio"
    asia    = "osaka"
  }
  city = each.value
}
