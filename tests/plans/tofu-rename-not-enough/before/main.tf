module "legacy" {
  source = "./modules/legacy"
}
