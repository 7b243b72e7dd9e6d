apiVersion: batch/v1
kind: Job
metadata:
  name: brine-merge-RUN_ID
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: brine
          image: example.com/configuration
          command:
            - sh
            - -c
            - exec brine run report.merge "$REPORTS"/shard-*.json --state-output terse --report "$REPORTS/report.json"
          env:
            - name: REPORTS
              value: /reports/RUN_ID
          volumeMounts:
            - {name: reports, mountPath: /reports}
      volumes:
        - name: reports
          persistentVolumeClaim: {claimName: brine-reports}
