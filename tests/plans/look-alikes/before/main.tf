resource "local_file" "report" {
  for_each = toset(["daily", "weekly"])
  filename = "out/${each.key}.csv"
  content  = "date,total"
}

resource "terraform_data" "cleanup" {}

resource "random_id" "session" {
  byte_length = 16
}

module "north" {
  source = "./modules/tenant"
  name   = "north"
}
