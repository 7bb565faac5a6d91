data "local_file" "seed" {
  filename = "${path.module}/seed.txt"
}

output "seed" {
  value = trimspace(data.local_file.seed.content)
}
