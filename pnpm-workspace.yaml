packages:
  - packages/*
  - examples/*
  - bench
  - e2e

engineStrict: true
verifyDepsBeforeRun: install
onlyBuiltDependencies:
  - esbuild
