resource "terraform_data" "image" {
  for_each = { web = "v1", api = "v1", db = "v1" }
  input    = each.value
}

resource "random_pet" "server" {
  for_each = toset(["web", "api", "db"])

  lifecycle {
    replace_triggered_by = [terraform_data.image[each.key]]
  }
}

resource "terraform_data" "certificate" {
  input = "2025"
}

resource "random_pet" "proxy" {
  lifecycle {
    replace_triggered_by = [terraform_data.image["web"].id, terraform_data.certificate.input]
  }
}
