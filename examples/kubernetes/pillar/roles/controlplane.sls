role: controlplane
