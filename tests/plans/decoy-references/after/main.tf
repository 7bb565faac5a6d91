variable "use_blue" {
  default = false
}

resource "random_pet" "blue" {
  prefix = "two"
  length = 2
}

resource "random_pet" "green" {
  prefix = "four"
}

# The reference is in an attribute that does not force the replacement.
resource "terraform_data" "other_attribute" {
  input            = random_pet.blue.id
  triggers_replace = "v2"
}

# The attribute that it refers to stays as it is.
resource "random_id" "unchanged_attribute" {
  byte_length = 4
  keepers     = { words = random_pet.blue.length, release = "2025" }
}

# The reference is in the branch that is not taken.
resource "terraform_data" "branch_not_taken" {
  triggers_replace = var.use_blue ? random_pet.blue.prefix : "fancy"
}

resource "terraform_data" "branch_taken" {
  triggers_replace = var.use_blue ? random_pet.blue.id : random_pet.green.id
}

resource "terraform_data" "only_ordered" {
  triggers_replace = "v2"
  depends_on       = [random_pet.blue]
}

resource "terraform_data" "known_value" {
  triggers_replace = "team-${random_pet.blue.prefix}"
}
