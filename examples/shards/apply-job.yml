apiVersion: batch/v1
kind: Job
metadata:
  name: brine-apply-RUN_ID
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # A shard with a failed host is not run again, and does not stop the others.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      # After SIGTERM, brine lets the running states end.
      terminationGracePeriodSeconds: 600
      containers:
        - name: brine
          image: example.com/configuration
          workingDir: /srv/tree
          command:
            - sh
            - -c
            # Kubernetes counts from 0.
            - exec brine --ssh-option UserKnownHostsFile=known_hosts --shard "$((JOB_COMPLETION_INDEX + 1))/4" --report "$REPORTS/shard-$JOB_COMPLETION_INDEX.json" '*' state.apply
          env:
            - name: REPORTS
              value: /reports/RUN_ID
            - name: BRINE_SSH_KEY
              valueFrom:
                secretKeyRef: {name: brine-ssh, key: key}
          volumeMounts:
            - {name: reports, mountPath: /reports}
      volumes:
        - name: reports
          persistentVolumeClaim: {claimName: brine-reports}
