# Serves $QUERYSIM_DATA/model on this machine's port 8000, and picks up its updates:
# QUERYSIM_DATA=... QUERYSIM_API_KEY=... docker compose -f docker/serve.yaml up
services:
  serve:
    extends: { file: services.yaml, service: image }
    entrypoint: [querysim, serve]
    command: ["/data/${QUERYSIM_MODEL:-model}", --host=0.0.0.0, --port=8000]
    environment:
      QUERYSIM_API_KEY: ${QUERYSIM_API_KEY:?choose the key that clients must send}
    volumes:
      - ${QUERYSIM_DATA:?name the folder of your dumps and models}:/data:ro
    ports: ["127.0.0.1:8000:8000"]
    read_only: true
    tmpfs: [/tmp]
    restart: unless-stopped
    stop_grace_period: 25s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      start_period: 60s
