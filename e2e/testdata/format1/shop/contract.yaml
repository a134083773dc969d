commandPolicy: {forbiddenExecutables: [kubectl]}
contractReview:
  status: reviewed
  reviewerId: "owner"
  reviewedAt: "2026-12-30T01:13:09Z"
  contractHash: sha256:9c17ccfb4ee4cbd192a9bb35ac8f01a0a398d2f448ed96c767cfa54abd621286
