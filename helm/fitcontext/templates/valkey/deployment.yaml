{{- if include "fitcontext.bundlesValkey" . }}
{{- $valkey := list . "valkey" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fitcontext.metadata" $valkey | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "fitcontext.selectorLabels" $valkey | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "fitcontext.labels" $valkey | nindent 8 }}
    spec:
      {{- include "fitcontext.podSpec" . | nindent 6 }}
      containers:
        - name: valkey
          {{- include "fitcontext.image" (list .Values.valkey.image "") | nindent 10 }}
          {{- /* The shell only reads the password from its file. The kubelet turns each $$ into $. */}}
          command:
            - sh
            - -c
            - exec valkey-server "$$@" --requirepass "$$(cat "$$PASSWORD_FILE")"
            - valkey-server
          args:
            - --maxmemory
            - {{ include "fitcontext.bytes" .Values.valkey.maxMemory | quote }}
            - --maxmemory-policy
            - allkeys-lru
            - --save
            - ""
            {{- /* So that an empty password shuts the network out, rather than letting it in. */}}
            - --protected-mode
            - "yes"
          env:
            - name: PASSWORD_FILE
              value: /etc/valkey-auth/password
          ports:
            - name: valkey
              containerPort: 6379
          readinessProbe:
            tcpSocket:
              port: valkey
          livenessProbe:
            tcpSocket:
              port: valkey
          resources:
            {{- toYaml .Values.valkey.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: password
              mountPath: /etc/valkey-auth
              readOnly: true
      volumes:
        {{- $files := dict .Values.valkey.password.key "password" }}
        {{- include "fitcontext.secretVolume" (list "password" (include "fitcontext.valkeySecret" .) $files) | nindent 8 }}
{{- end }}
