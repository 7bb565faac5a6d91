resource "terraform_data" "image" {
  for_each = { web = "v2", api = "v3", db = "v1" }
  input    = each.value
}

resource "random_pet" "server" {
  for_each = toset(["web", "api", "db"])

  lifecycle {
    replace_triggered_by = [terraform_data.image[each.key]]
  }
}

resource "terraform_data" "certificate" {
  input = "2026"
}

resource "random_pet" "proxy" {
  lifecycle {
    replace_triggered_by = [terraform_data.image["web"].id, terraform_data.certificate.input]
  }
}
