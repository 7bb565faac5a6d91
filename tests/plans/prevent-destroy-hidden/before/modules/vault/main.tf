module "keys" {
  source   = "../keys"
  for_each = toset(["a"])
}
