# A Ray cluster on AWS for fullgrid: see docs/cluster.md. Launch it from this folder with `ray up cluster.yaml`.
# Set the image below. Change the region, the number of workers and their instance type to suit your quota.
cluster_name: fullgrid
max_workers: 8
upscaling_speed: 8.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false # Terminate nodes: a stopped one keeps a disk with the corpus on it, and costs money.
  # Ray's own security group opens SSH, and lets the nodes reach each other. No other port is open.

auth:
  ssh_user: ubuntu

auth_mode: token

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # It schedules and writes results, and trains nothing.
    node_config:
      InstanceType: m6i.xlarge
      # The head launches the workers, and the role that Ray gives it may not look an image up by name. So put here
      # the id that this prints for your region:
      #   aws ssm get-parameter --region us-west-2 --query Parameter.Value --output text --name \
      #     /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      ImageId: &image ami-REPLACE-ME
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge # One NVIDIA L4, 24 GB.
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}

# Only the package goes to the nodes, not the data or results that may lie beside it.
file_mounts:
  ~/project/fullgrid: ./fullgrid
  ~/project/pyproject.toml: ./pyproject.toml
  ~/project/README.md: ./README.md
rsync_exclude: ["**/__pycache__"]

# Every node must have the same Ray. Keep the version here equal to `ray --version` on your own machine.
setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=600 update -q && sudo apt-get -o DPkg::Lock::Timeout=600 install -qy python3-venv
  - test -d ~/venv || python3 -m venv ~/venv
  - ~/venv/bin/pip install -q ~/project "ray[default,tune]==2.61.0" boto3
  - grep -q venv/bin ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

# The dashboard, which takes jobs, stays on the head's loopback: `ray dashboard cluster.yaml` tunnels to it over SSH.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAY_worker_niceness=0 ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
