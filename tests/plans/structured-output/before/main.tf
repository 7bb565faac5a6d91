module "pair" {
  source = "./modules/pair"
}

resource "terraform_data" "left" {
  triggers_replace = sha1(module.pair.ids.left)
}

resource "terraform_data" "right" {
  triggers_replace = sha1(lookup(module.pair.ids, "right", ""))
}
