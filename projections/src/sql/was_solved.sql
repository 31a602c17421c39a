EXISTS (
    SELECT FROM exception_status_changes AS solution
    WHERE solution.exception_id = exceptions.id AND solution.solved
      AND solution.id < (SELECT first_recorded($? + interval '1 microsecond'))
      AND NOT EXISTS (
          SELECT FROM exception_status_changes AS reopening
          WHERE reopening.exception_id = solution.exception_id AND NOT reopening.solved
            AND reopening.id > solution.id AND reopening.id < (SELECT first_recorded($? + interval '1 microsecond'))
      )
)
