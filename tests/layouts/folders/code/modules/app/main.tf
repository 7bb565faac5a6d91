variable "name" { type = string }
variable "size" { type = number }
variable "region" { type = string }

resource "terraform_data" "name" {
  input = var.name
}

resource "terraform_data" "size" {
  input = var.size
}

resource "terraform_data" "region" {
  input = var.region
}

resource "terraform_data" "link" {
  input = terraform_data.name.id
}

resource "terraform_data" "address" {
  input = "https://${terraform_data.name.input}"
}
