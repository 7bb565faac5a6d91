resource "terraform_data" "schema" {
  input = "42"
}

module "reader" {
  source     = "./modules/reader"
  depends_on = [terraform_data.schema]
}

resource "random_id" "cache" {
  byte_length = 4
  keepers     = { seed = module.reader.seed }
}
