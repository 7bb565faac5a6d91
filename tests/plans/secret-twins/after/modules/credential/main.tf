resource "random_password" "this" {
  length = 20
}

output "password" {
  value     = random_password.this.result
  sensitive = true
}
