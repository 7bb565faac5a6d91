variable "name" {}

resource "random_pet" "this" {
  prefix = var.name
}

resource "local_file" "home" {
  filename = "out/${var.name}/home.txt"
  content  = random_pet.this.id
}
