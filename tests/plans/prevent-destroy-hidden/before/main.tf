module "vault" {
  source = "./modules/vault"
}

resource "random_pet" "overridden" {}

resource "random_pet" "plain" {
  lifecycle {
    prevent_destroy = false
  }
}

resource "random_id" "old" {
  byte_length = 4

  lifecycle {
    prevent_destroy = true
  }
}
