module "tenant" {
  source   = "./modules/tenant"
  for_each = toset(["south", "west"])
  name     = each.key
}
