import typescript from 'typescript-eslint';

// The files are joined into one script, so each uses what the others declare.
export default typescript.config({ ignores: ['*.mjs'] }, typescript.configs.recommendedTypeChecked, {
  languageOptions: { sourceType: 'script', parserOptions: { projectService: true } },
  rules: { '@typescript-eslint/no-unused-vars': ['error', { vars: 'local' }], eqeqeq: 'error' },
});
