variable "teams" {
  default = ["web", "api", "data"]
}

resource "random_id" "team" {
  count       = length(var.teams)
  byte_length = 4
  keepers     = { team = var.teams[count.index] }
}

resource "local_file" "team" {
  count    = length(var.teams)
  filename = "out/${var.teams[count.index]}.txt"
  content  = "token ${random_id.team[count.index].hex}"
}

resource "terraform_data" "team" {
  count            = length(var.teams)
  triggers_replace = random_id.team[count.index].hex
}
