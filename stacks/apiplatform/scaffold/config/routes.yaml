api_platform: {resource: ., type: api_platform}
