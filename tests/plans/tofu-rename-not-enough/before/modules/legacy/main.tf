resource "random_pet" "host" {
  prefix = "web"
  length = 2
}

resource "local_file" "hosts" {
  filename = "out/hosts"
  content  = random_pet.host.id
}

resource "terraform_data" "release" {
  triggers_replace = "stable"
  input            = "1.0"
}
