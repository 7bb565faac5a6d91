module "credential" {
  source   = "./modules/credential"
  for_each = toset(["writer", "reader"])
}

resource "local_sensitive_file" "rw" {
  filename = "out/rw"
  content  = module.credential["writer"].password
}

resource "local_sensitive_file" "ro" {
  filename = "out/ro"
  content  = module.credential["reader"].password
}

resource "random_password" "admin" {
  length = 32
}

resource "local_sensitive_file" "admin" {
  filename = "out/admin"
  content  = "admin:${random_password.admin.result}"
}
