variable "db_size" { type = number }
variable "web_size" { type = number }

resource "terraform_data" "pool" {
  for_each = { db = var.db_size, web = var.web_size }
  input    = "${each.value} nodes"
}

resource "terraform_data" "alarm" {
  for_each = toset(["db"])
  input    = "fewer than ${terraform_data.pool[each.key].input}"
}

resource "terraform_data" "settings" {
  input = jsonencode({ cpu = var.web_size * 256, pool = terraform_data.pool["web"].id })
}
