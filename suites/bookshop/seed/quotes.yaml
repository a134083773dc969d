rules:
  - method: GET
    path: /sayings
    json:
      sayings:
        - {number: 3, words: A ledger remembers what the ferryman forgets., by: Tomas O'Rourke}
        - {number: 1, words: Salt keeps; cinders do not., by: Ines Calloway}
        - {number: 7, words: Every field has a margin., by: Ines Calloway-Reed}
        - {number: 2, words: The quiet engine is the one that runs., by: Zoë Lindqvist}
        - {number: 9, words: Count the tides and not the waves., by: Ines Calloway}
        - {number: 5, words: 'Call it "luck" and pass the bread.', by: Tomas O'Rourke}
