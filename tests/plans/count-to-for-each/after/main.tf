variable "teams" {
  default = ["web", "api", "data"]
}

resource "random_id" "team" {
  for_each    = toset(var.teams)
  byte_length = 4
  keepers     = { team = each.key }
}

resource "local_file" "team" {
  for_each = toset(var.teams)
  filename = "out/${each.key}.txt"
  content  = "token ${random_id.team[each.key].hex}"
}

resource "terraform_data" "team" {
  for_each         = toset(var.teams)
  triggers_replace = random_id.team[each.key].hex
}
