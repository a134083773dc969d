# The live table names an alias of HeatedDriver, which inherits the method. A comment and a dead table say K2Driver.
prompt: >-
  The running service opens a door of the locker K2-0007 by calling a driver's unlatch method. In which class's
  declaration is the body of the method that runs? End your reply with a line that holds only the name with which that
  class is declared.
workspace: ../../fixture
tags: [navigation]
answer_file: src/doors/drivers.ts
checks:
  - answer:
      matches: '(^|\n)[ *`"]*RelayDriver[\s*`".]*$'
solution: {answer: "RelayDriver"}
