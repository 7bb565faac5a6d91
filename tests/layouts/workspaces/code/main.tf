locals {
  size = { dev = 1, prod = 6 }[terraform.workspace]
}

resource "terraform_data" "size" {
  input = local.size
}

resource "terraform_data" "tier" {
  input = terraform.workspace == "prod" ? "gold" : "free"
}

resource "terraform_data" "keyed" {
  for_each = toset([terraform.workspace])
  input    = "same"
}

resource "terraform_data" "replica" {
  count = terraform.workspace == "prod" ? 1 : 0
  input = "replica"
}
