resource "random_password" "primary" {
  length = 20
}

resource "random_password" "replica" {
  length = 20
}

resource "local_sensitive_file" "rw" {
  filename = "out/rw"
  content  = random_password.primary.result
}

resource "local_sensitive_file" "ro" {
  filename = "out/ro"
  content  = random_password.replica.result
}

resource "random_password" "admin" {
  length = 24
}

resource "local_sensitive_file" "admin" {
  filename = "out/admin"
  content  = "admin:${random_password.admin.result}"
}
