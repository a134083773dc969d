import typescript from 'typescript-eslint';

export default typescript.config({ ignores: ['*.mjs'] }, typescript.configs.recommendedTypeChecked, {
  languageOptions: { parserOptions: { projectService: true } },
  rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
});
