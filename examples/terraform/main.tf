# A service that Terraform can replace without downtime, along with its network and its secret.
#
#   tofu init && tofu apply
#   tofu apply -var release=2    # A container label changes, so the service is replaced.

terraform {
  required_providers {
    docker = { source = "kreuzwerker/docker", version = ">= 4.0" }
  }
}

provider "docker" {
  host = "unix:///run/shoal/replace.sock"
}

variable "image" { default = "traefik/whoami:v1.10" }
variable "release" { default = "1" }
variable "password" {
  default   = "change me"
  sensitive = true
}

resource "docker_network" "back" {
  name   = "back"
  driver = "overlay"

  lifecycle { create_before_destroy = true }
}

resource "docker_secret" "password" {
  name = "password"
  data = base64encode(var.password)

  lifecycle { create_before_destroy = true }
}

resource "docker_service" "web" {
  name = "web"

  task_spec {
    container_spec {
      image = var.image
      labels {
        label = "release"
        value = var.release
      }
      secrets {
        secret_id   = docker_secret.password.id
        secret_name = docker_secret.password.name
        file_name   = "password"
      }
    }
    networks_advanced { id = docker_network.back.id }
  }

  mode {
    replicated { replicas = 2 }
  }

  update_config { order = "start-first" }

  endpoint_spec {
    ports {
      target_port    = 80
      published_port = 8080
    }
  }

  lifecycle { create_before_destroy = true }
}
