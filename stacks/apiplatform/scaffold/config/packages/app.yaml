framework:
  secret: nothing-is-signed

doctrine:
  dbal: {url: '%env(DATABASE_URL)%'}
  orm:
    naming_strategy: doctrine.orm.naming_strategy.underscore
    mappings:
      App: {type: attribute, is_bundle: false, dir: '%kernel.project_dir%/src/Entity', prefix: App\Entity}

api_platform:
  title: API
  version: 1.0.0
  enable_swagger_ui: false
  enable_re_doc: false
  defaults: {stateless: true}
