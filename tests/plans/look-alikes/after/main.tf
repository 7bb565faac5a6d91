resource "local_file" "report" {
  for_each = toset(["daily", "invoices"])
  filename = "out/${each.key}.csv"
  content  = "date,total"
}

resource "terraform_data" "warmup" {}

resource "random_id" "upload" {
  byte_length = 4
}

module "east" {
  source = "./modules/tenant"
  name   = "east"
}
